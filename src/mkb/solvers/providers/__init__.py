"""Everything about the servers that run models: where a request goes, what comes back, and whose fault a failure is."""
