#include "node/sinks/common/components.h"

#include "node/sinks/console/console.h"
#include "node/sinks/file/file.h"

namespace rollway {
namespace {

class NullSink : public Sink {
 public:
  explicit NullSink(const SinkSetup& setup) : port_(setup.port) {}

  bool is_ready() const override { return true; }
  void send(Delivery delivery) override { port_.settle(delivery.id); }
  void recall() override {}

 private:
  SinkPort& port_;
};

}  // namespace

void add_local_sinks(Factories& factories) {
  factories.sinks["file"] = make_file_sink;
  factories.sinks["console"] = make_console_sink;
  factories.sinks["null"] = [](const SinkSetup& setup) { return std::make_unique<NullSink>(setup); };
}

}  // namespace rollway
