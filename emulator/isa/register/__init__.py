"""Register functions: their operations, and the plan that runs a traced function in batches."""
