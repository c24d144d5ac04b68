-- One row is one effect that its request does not expect, though it expects others of the tool. It may stand for one
-- of those: at a discount, in parts, or in other words.
-- Empty unless any: from expectations
create table substitutes as select act_no, effect_no, request_id, tool from unasked_acts where effect_no is not null;
