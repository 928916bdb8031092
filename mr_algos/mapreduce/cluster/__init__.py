"""The Hadoop and Spark runners. Each keeps one JVM for a whole run, and calls Hadoop's own classes in it."""
