select view_name from duckdb_views() where schema_name = 'main' and not internal and not temporary order by view_name
