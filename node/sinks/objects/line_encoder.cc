#include "node/sinks/objects/object_store.h"

namespace rollway::sinks::objects {
namespace {

class LineEncoder : public ObjectEncoder {
 public:
  explicit LineEncoder(const catalog::ObjectOptions& options)
      : codec_(options.codec.form), compressor_(compression::StreamCompressor::make(options.compression)) {}

  void add(const Batch& batch, std::string& out) override {
    Arena arena;
    lines_.clear();
    for (const std::string_view line : codec_.encode(batch, arena)) lines_.append(line).push_back('\n');
    compressor_->write(lines_, out);
  }

  void finish(std::string& out) override { compressor_->finish(out); }

 private:
  const codec::Codec codec_;
  const std::unique_ptr<compression::StreamCompressor> compressor_;
  std::string lines_;
};

}  // namespace

std::unique_ptr<ObjectEncoder> make_line_encoder(const catalog::ObjectOptions& options) {
  return std::make_unique<LineEncoder>(options);
}

std::string line_suffix(const catalog::ObjectOptions& options) {
  return fmt::format("{}{}", options.codec.form == codec::Codec::Form::kJson ? ".ndjson" : ".log",
                     compression::suffix_of(options.compression));
}

}  // namespace rollway::sinks::objects
