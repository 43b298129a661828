"""What must happen because a delivery changed, in the same transaction. Each module registers with `@follows`."""
