"""Population generators, tables, scenario files, sweeps, studies and audits."""
