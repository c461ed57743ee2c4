-- Today's rows as schema 10 held them, in the way of schema_9.sql.

CREATE TEMPORARY VIEW open_failure AS SELECT *, is_folded AS is_echo FROM public.open_failure;
CREATE TEMPORARY VIEW failure_count AS SELECT *, is_folded AS is_echo FROM public.failure_count;
