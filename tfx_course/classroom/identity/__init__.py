"""Reading what a class handed in, and deciding whose each file is."""
