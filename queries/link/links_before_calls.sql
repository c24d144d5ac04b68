-- Any call without an effect takes an equal one from just before it, since two clocks may differ by that much.
-- Only if any: from early_slots semi join loose_effects using (tool, key)
insert into links
with slots as (select * replace (opens_at - exit_after_run() as opens_at) from early_slots)
from landed_early(slots);
