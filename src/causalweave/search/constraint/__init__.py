"""Constraint-based search: PC, FCI and BOSS-FCI, from tests of conditional independence."""
