-- From ids alone, so that more evidence leaves it as it is.
create macro case_id_of(names) as left(md5(to_json(names)::varchar), 12);

create macro takes_place(doubt) as doubt in ('after_reversal', 'undone', 'setback');
create macro may_be_original(doubt) as
    (takes_place(doubt) or doubt in ('instalment', 'quantity', 'merged_values')) is true;

-- One row is one decision on an effect of a repeated operation, under any kind of case and any of the effect's names.
-- Empty unless any: from decided
create table decided_effects as
select effect_no, act_no, kind, name = effect_id as is_own_name, case_id, decision
from (
    select effect_no, act_no, tool, effect_id, name,
        unnest(['repeat', 'orphan_effect', 'unacknowledged_effect', 'untraced_effect']) as kind,
    from acts
    semi join (select operation_no from acts semi join forks using (act_no)) using (operation_no)
    join (
        select effect_no, effect_id, unnest(list_distinct(list_prepend(effect_id, aliases))) as name from target_records
    ) using (effect_no)
)
join decided on case_id = case_id_of([kind, tool, name]);

-- One row is one repeat that keeps the id under which it was decided, though its effect has a better name now.
-- Empty unless any: from decided_effects
create table former_cases as
select act_no, min(case_id) as former_id
from decided_effects
where kind = 'repeat'
group by act_no
having not bool_or(is_own_name);

-- One row is one effect that was recorded as refunded, under the id of a case that is not a duplicate now: as an
-- original, or as what earlier evidence made of it.
-- Empty unless any: from decided_effects
create table recorded_refunds as
select effect_no, case_id
from decided_effects
where decision = 'refunded' and not (
    kind = 'repeat' and act_no in (select act_no from doubted_forks where not may_be_original(doubt))
);
