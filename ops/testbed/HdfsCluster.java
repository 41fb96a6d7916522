import com.google.gson.Gson;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.PrintStream;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.apache.commons.io.FileUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.ha.HAServiceProtocol.RequestSource;
import org.apache.hadoop.ha.HAServiceProtocol.StateChangeRequestInfo;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.hdfs.tools.DFSAdmin;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/**
 * Two NameNodes, a DataNode and Hadoop's client in one JVM. hdfs.py writes their settings, and posts each
 * command as a JSON list of words. The arguments are the folder and the port for those commands.
 */
public class HdfsCluster {
  private static final Gson JSON = new Gson();
  private static final StateChangeRequestInfo BY_USER = new StateChangeRequestInfo(RequestSource.REQUEST_BY_USER);

  private final NameNode[] nameNodes = new NameNode[2];
  private final Configuration client = new ClientConfiguration();

  /** Reads zstd with a codec in plain Java. */
  private static class ClientConfiguration extends HdfsConfiguration {
    @Override
    public Class<?> getClassByName(String name) throws ClassNotFoundException {
      boolean isZstd = name.equals("org.apache.hadoop.io.compress.ZStandardCodec");
      return isZstd ? io.airlift.compress.zstd.ZstdCodec.class : super.getClassByName(name);
    }
  }

  public static void main(String[] arguments) throws Exception {
    DefaultMetricsSystem.setMiniClusterMode(true);
    NameNode.format(settingsOf(0));
    FileUtils.copyDirectory(new File(arguments[0], "name-0"), new File(arguments[0], "name-1"));
    HdfsCluster cluster = new HdfsCluster();
    cluster.run("start", "0");
    cluster.run("start", "1");
    cluster.run("activate", "0");
    DataNode.createDataNode(new String[0], new HdfsConfiguration());
    HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[1])), 0);
    server.createContext("/", cluster::answer);
    server.start();
  }

  private static Configuration settingsOf(int nameNode) {
    Configuration settings = new HdfsConfiguration();
    settings.set("dfs.ha.namenode.id", "nn" + nameNode);
    settings.set("dfs.namenode.name.dir", settings.get("dfs.namenode.name.dir.test.nn" + nameNode));
    return settings;
  }

  private void answer(HttpExchange exchange) throws IOException {
    String request = new String(exchange.getRequestBody().readAllBytes(), StandardCharsets.UTF_8);
    String[] words = JSON.fromJson(request, String[].class);
    Object result;
    int status = 200;
    try {
      result = run(words[0], Arrays.copyOfRange(words, 1, words.length));
    } catch (Exception failure) {
      result = failure.toString();
      status = 500;
    }
    byte[] body = JSON.toJson(result).getBytes(StandardCharsets.UTF_8);
    exchange.sendResponseHeaders(status, body.length);
    exchange.getResponseBody().write(body);
    exchange.close();
  }

  private Object run(String command, String... words) throws Exception {
    switch (command) {
      case "dfs":
        return outputOf(new FsShell(), words);
      case "dfsadmin":
        return outputOf(new DFSAdmin(), words);
      case "list":
        return list(new Path(words[0]), new ArrayList<>());
      case "records":
        return records(new Path(words[0]), Long.parseLong(words[1]));
      default:
        return manage(command, Integer.parseInt(words[0]));
    }
  }

  private Object manage(String command, int index) throws IOException {
    NameNode nameNode = nameNodes[index];
    switch (command) {
      case "start" -> nameNodes[index] = NameNode.createNameNode(new String[0], settingsOf(index));
      case "stop" -> nameNode.stop();
      case "activate" -> nameNode.getRpcServer().transitionToActive(BY_USER);
      case "deactivate" -> nameNode.getRpcServer().transitionToStandby(BY_USER);
      case "ready" -> {
        return nameNode.getNamesystem().getNumLiveDataNodes() > 0
            && nameNode.getNamesystem().getCapacityRemaining() > 0
            && !nameNode.isInSafeMode();
      }
      default -> throw new IllegalArgumentException("unknown command " + command);
    }
    return true;
  }

  private String outputOf(Tool tool, String[] words) throws Exception {
    PrintStream original = System.out;
    ByteArrayOutputStream output = new ByteArrayOutputStream();
    System.setOut(new PrintStream(output, true, StandardCharsets.UTF_8));
    try {
      if (ToolRunner.run(client, tool, words) != 0) throw new IOException("failed: " + String.join(" ", words));
    } finally {
      System.setOut(original);
    }
    return output.toString(StandardCharsets.UTF_8);
  }

  private List<Object> list(Path folder, List<Object> found) throws IOException {
    FileStatus[] entries;
    try {
      entries = FileSystem.get(client).listStatus(folder);
    } catch (java.io.FileNotFoundException removedMeanwhile) {
      return found;
    }
    for (FileStatus entry : entries) {
      found.add(
          Map.of(
              "path", entry.getPath().toUri().getPath(),
              "is_folder", entry.isDirectory(),
              "size", entry.getLen(),
              "owner", entry.getOwner(),
              "permission", entry.getPermission().toString(),
              "replication", entry.getReplication()));
      if (entry.isDirectory()) list(entry.getPath(), found);
    }
    return found;
  }

  private List<Object> records(Path file, long start) throws IOException {
    List<Object> found = new ArrayList<>();
    try (SequenceFile.Reader reader = new SequenceFile.Reader(client, SequenceFile.Reader.file(file))) {
      if (start > 0) reader.sync(start);
      LongWritable key = new LongWritable();
      BytesWritable value = new BytesWritable();
      while (reader.next(key, value)) {
        found.add(List.of(key.get(), Base64.getEncoder().encodeToString(value.copyBytes())));
      }
    }
    return found;
  }
}
