"""Questions put to a finished result: effects, what-ifs, checks, explanations and exports."""
