-- From version 1 to 2. No row is rewritten. The functions are made anew after this.

ALTER TABLE urls ADD depth smallint NOT NULL DEFAULT 0;
-- Their arguments have changed. A commit of version 1 that is already waiting for its turn fails without them.
DROP FUNCTION mark, apply_batch;
DELETE FROM format;
