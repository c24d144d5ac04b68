-- One row is one tool, configured or not, that a trace or a log shows.
create table traced_tools as select distinct name from spans where kind = 'tool' and name is not null;
