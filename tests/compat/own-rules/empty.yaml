# This base has no objects.
