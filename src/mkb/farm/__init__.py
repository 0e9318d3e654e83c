"""The code that the farm's services share. The database owns job state, and the broker only wakes workers."""
