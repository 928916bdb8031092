"""Spark MLlib's K-Means, from CSV to labels: python -m benchmarks.mllib ROWS K OUTPUT [SETTING=VALUE ...].

It prints the centres.
"""

import sys

from pyspark import SparkConf
from pyspark.ml.clustering import KMeans
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import SparkSession


def main(path: str, k: str, output: str, *settings: str) -> None:
    configuration = SparkConf()
    for setting in settings:
        configuration.set(*setting.split("=", 1))
    with SparkSession.builder.config(conf=configuration).getOrCreate() as spark:
        names = spark.read.csv(path, header=True).columns
        table = spark.read.csv(path, header=True, schema=", ".join(f"{name} double" for name in names))
        rows = VectorAssembler(inputCols=names, outputCol="features").transform(table).select("features").cache()
        model = KMeans(k=int(k), maxIter=300, seed=0).fit(rows)
        model.transform(rows).select("prediction").write.csv(output)
        for centre in model.clusterCenters():
            print(*centre.tolist(), sep=",")


if __name__ == "__main__":
    main(*sys.argv[1:])
