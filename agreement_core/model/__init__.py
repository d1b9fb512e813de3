"""The types that several packages share: records, labels, scales, coefficients, counts, notes."""
