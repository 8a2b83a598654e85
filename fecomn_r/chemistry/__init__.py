"""Elements, formulas, descriptors and the composition grid."""
