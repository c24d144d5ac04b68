-- The steps since `links_landing_late` may have served a call that kept an earlier one from its effect.
-- Only if any: from loose_effects semi join free_calls using (tool, key)
insert into links from landed_late(late_slots);
