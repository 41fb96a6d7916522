#include "node/runtime/sink.h"

namespace rollway::sinks::null {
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

std::unique_ptr<Sink> make(const SinkSetup& setup) { return std::make_unique<NullSink>(setup); }

}  // namespace rollway::sinks::null
