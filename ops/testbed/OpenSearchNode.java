import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;

import org.opensearch.common.logging.LogConfigurator;
import org.opensearch.common.settings.Settings;
import org.opensearch.env.Environment;
import org.opensearch.ingest.common.IngestCommonPlugin;
import org.opensearch.node.InternalSettingsPreparer;
import org.opensearch.node.Node;
import org.opensearch.transport.Netty4Plugin;

/** An OpenSearch node with its modules on the class path. The argument is its home, with config/opensearch.yml. */
public final class OpenSearchNode extends Node {
  private OpenSearchNode(Environment environment) {
    super(environment, List.of(Netty4Plugin.class, IngestCommonPlugin.class), true);
  }

  public static void main(String[] arguments) throws Exception {
    Settings home = Settings.builder().put("path.home", arguments[0]).build();
    Environment environment = InternalSettingsPreparer.prepareEnvironment(home, Map.of(), null, () -> "node");
    LogConfigurator.setNodeName("node");
    LogConfigurator.configureWithoutConfig(environment.settings());
    Node node = new OpenSearchNode(environment);
    Runtime.getRuntime().addShutdownHook(new Thread(() -> {
      try {
        node.close();
      } catch (IOException error) {
        error.printStackTrace();
      }
    }));
    node.start();
    // The node's own threads are daemons.
    new CountDownLatch(1).await();
  }
}
