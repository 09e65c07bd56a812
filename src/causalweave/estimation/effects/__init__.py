"""Total effects. An estimand says what identifies an effect, and an estimator computes it from rows."""
