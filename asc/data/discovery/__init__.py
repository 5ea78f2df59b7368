"""Finding out what a user's folders hold. `collection.collect` gives their clips."""
