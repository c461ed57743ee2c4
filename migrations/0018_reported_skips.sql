-- For the skips that are known from reports: by the path of each test file, a digest of all that its
-- skips were made from. A file whose digest is the same is not looked at again.
ALTER TABLE skip_source ADD bases jsonb NOT NULL DEFAULT '{}';
