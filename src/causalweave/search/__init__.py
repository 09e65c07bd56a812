"""Structure search over numbered variables, given a test or a score. It never sees a language model."""
