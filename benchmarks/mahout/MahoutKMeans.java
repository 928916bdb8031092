import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.StringJoiner;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.util.GenericOptionsParser;
import org.apache.mahout.clustering.iterator.ClusterWritable;
import org.apache.mahout.clustering.kmeans.KMeansDriver;
import org.apache.mahout.clustering.kmeans.Kluster;
import org.apache.mahout.common.distance.SquaredEuclideanDistanceMeasure;
import org.apache.mahout.common.iterator.sequencefile.PathType;
import org.apache.mahout.common.iterator.sequencefile.SequenceFileDirValueIterable;
import org.apache.mahout.math.DenseVector;
import org.apache.mahout.math.Vector;
import org.apache.mahout.math.VectorWritable;

/** Arguments: rows and seeds (CSV with a header), iterations, and a new folder. Labels the rows and prints the centres. */
public final class MahoutKMeans {
    public static void main(String[] words) throws Exception {
        Configuration settings = new Configuration();
        String[] arguments = new GenericOptionsParser(settings, words).getRemainingArgs();
        Path rows = new Path(arguments[3], "rows"), seeds = new Path(arguments[3], "seeds");
        Path output = new Path(arguments[3], "output");
        convert(settings, new Path(arguments[0]), rows, false);
        convert(settings, new Path(arguments[1]), seeds, true);
        KMeansDriver.run(settings, rows, seeds, output, 0, Integer.parseInt(arguments[2]), true, 0, false);

        Path parts = new Path(output, "clusters-*-final/part-*");
        for (ClusterWritable found : new SequenceFileDirValueIterable<ClusterWritable>(parts, PathType.GLOB, settings)) {
            StringJoiner line = new StringJoiner(",");
            found.getValue().getCenter().all().forEach(cell -> line.add(Double.toString(cell.get())));
            System.out.println(line);
        }
    }

    private static void convert(Configuration settings, Path from, Path to, boolean asSeeds) throws Exception {
        var text = new InputStreamReader(from.getFileSystem(settings).open(from), StandardCharsets.UTF_8);
        try (var lines = new BufferedReader(text);
                var writer = SequenceFile.createWriter(
                        settings,
                        SequenceFile.Writer.file(new Path(to, "part-00000")),
                        SequenceFile.Writer.keyClass(Text.class),
                        SequenceFile.Writer.valueClass(asSeeds ? ClusterWritable.class : VectorWritable.class))) {
            lines.readLine();
            int number = 0;
            for (String line; (line = lines.readLine()) != null; number++) {
                Vector row = new DenseVector(Arrays.stream(line.split(",")).mapToDouble(Double::parseDouble).toArray());
                writer.append(
                        new Text(Integer.toString(number)),
                        asSeeds
                                ? new ClusterWritable(new Kluster(row, number, new SquaredEuclideanDistanceMeasure()))
                                : new VectorWritable(row));
            }
        }
    }
}
