-- Weekly reviews, their decisions, and what people say of parity.

-- Raised whenever the run's results change.
ALTER TABLE run ADD revision integer NOT NULL DEFAULT 0;

-- Costly figures, under a hash of all that they rest on. Derived; any row may be dropped.
CREATE TABLE memo (
    key bigint PRIMARY KEY,
    value text NOT NULL,
    made_at timestamptz NOT NULL DEFAULT now()
);

-- A closed review, as it was shown. Never changed. The project is empty for all projects.
CREATE TABLE review (
    project text NOT NULL,
    week text NOT NULL,
    content jsonb NOT NULL,
    PRIMARY KEY (project, week)
);

CREATE TABLE decision (
    id integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    project text NOT NULL,
    week text COLLATE "C" NOT NULL,
    -- A kind and an id, such as 'skip 12', and how the review showed it.
    subject text NOT NULL,
    title text NOT NULL,
    url text NOT NULL,
    text text NOT NULL,
    owner text,
    due date,
    ticket text,
    actor text NOT NULL,
    -- The review in which it was marked done.
    done_in text COLLATE "C",
    UNIQUE (project, week, subject)
);

CREATE TABLE review_post (
    week text PRIMARY KEY
);

-- A project without a row has the starting set.
CREATE TABLE category_rules (
    project text PRIMARY KEY,
    text text NOT NULL,
    revision integer NOT NULL
);

-- By the test's name, so that it outlives the test's results.
CREATE TABLE annotation (
    project text NOT NULL,
    file text NOT NULL,
    name text NOT NULL,
    reason text NOT NULL,
    assignee text NOT NULL,
    comments text NOT NULL
);
CREATE UNIQUE INDEX annotation_identity ON annotation (project, md5(file || '::' || name));
