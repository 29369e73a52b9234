-- From version 1 to 2. No row is rewritten, and the functions are made anew after this.

ALTER TABLE urls ADD depth smallint NOT NULL DEFAULT 0;
DROP FUNCTION take_turn, mark, unpark, apply_batch, claim, leave;
DELETE FROM format;
