-- `where` judges a trace whole, and the index may see only some of it. So a trace that seems filtered gets its keys too.
alter view mapped_spans rename to judged_spans;
create view mapped_spans as select * replace (nullif(excluded, 'filtered') as excluded) from judged_spans;
create table filtered_traces as select distinct digest(trace_id) as trace_no from judged_spans where excluded = 'filtered';
