// bare_loop raw|parse FILE BROKER TOPIC PARTITIONS [PROPERTY=VALUE...]
//
// The least work that puts a file into Kafka through librdkafka, and so the limit for a shipper: large
// reads, one produce call for each, no copies, no positions. `parse` also does the benchmark's parse
// workload. It then waits to be killed, so that it is measured like the others.

#include <fcntl.h>
#include <librdkafka/rdkafka.h>
#include <pcre2.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "shared/base/file.h"
#include "shared/json/escape.h"

namespace rollway {
namespace {

constexpr size_t kReadSize = 256 * 1024;
constexpr size_t kMaxInFlight = 20'000;

// The bytes of one produce call, free again when all its messages are delivered.
struct Block {
  std::unique_ptr<char[]> bytes;
  size_t undelivered = 0;
};

class Producer {
 public:
  Producer(const std::string& broker, const char* topic, int partitions, std::span<char*> properties)
      : partitions_(partitions) {
    rd_kafka_conf_t* settings = rd_kafka_conf_new();
    set(settings, "bootstrap.servers=" + broker);
    for (const char* property : properties) set(settings, property);
    rd_kafka_conf_set_opaque(settings, this);
    rd_kafka_conf_set_dr_msg_cb(settings, delivered);
    client_ = rd_kafka_new(RD_KAFKA_PRODUCER, settings, error_.data(), error_.size());
    if (!client_) throw std::runtime_error(error_.data());
    topic_ = rd_kafka_topic_new(client_, topic, nullptr);
  }

  Block& free_block(size_t size) {
    while (in_flight_ > kMaxInFlight) rd_kafka_poll(client_, 1000);
    for (const auto& block : blocks_) {
      if (block->undelivered == 0) return *block;
    }
    return *blocks_.emplace_back(
        std::make_unique<Block>(Block{std::make_unique_for_overwrite<char[]>(size)}));
  }

  void add(Block& block, std::string_view value) {
    messages_.push_back(
        {.payload = const_cast<char*>(value.data()), .len = value.size(), ._private = &block});
    ++block.undelivered;
  }

  void send() {
    const int count = static_cast<int>(messages_.size());
    partition_ = (partition_ + 1) % partitions_;
    if (rd_kafka_produce_batch(topic_, partition_, 0, messages_.data(), count) != count) {
      throw std::runtime_error("librdkafka refused a message");
    }
    in_flight_ += messages_.size();
    messages_.clear();
  }

  void flush() { rd_kafka_flush(client_, -1); }

 private:
  void set(rd_kafka_conf_t* settings, const std::string& property) {
    const size_t equals = property.find('=');
    if (rd_kafka_conf_set(settings, property.substr(0, equals).c_str(), property.substr(equals + 1).c_str(),
                          error_.data(), error_.size()) != RD_KAFKA_CONF_OK) {
      throw std::runtime_error(error_.data());
    }
  }

  static void delivered(rd_kafka_t* /*client*/, const rd_kafka_message_t* message, void* self) {
    --static_cast<Block*>(message->_private)->undelivered;
    --static_cast<Producer*>(self)->in_flight_;
  }

  const int partitions_;
  int partition_ = 0;
  std::array<char, 512> error_{};
  rd_kafka_t* client_ = nullptr;
  rd_kafka_topic_t* topic_ = nullptr;
  std::vector<std::unique_ptr<Block>> blocks_;
  std::vector<rd_kafka_message_t> messages_;
  size_t in_flight_ = 0;
};

// Drops DEBUG records, and writes the others as JSON with three fields.
class Parser {
 public:
  // A record of the corpus has at least 60 bytes, and gains fewer than that beside its escapes.
  static constexpr size_t kOutputSize = 8 * kReadSize;

  Parser() {
    int error = 0;
    size_t offset = 0;
    const auto* pattern = reinterpret_cast<PCRE2_SPTR>(R"(^(\S+ \S+) (\w+) +\[([^\]]+)\])");
    code_ = pcre2_compile(pattern, PCRE2_ZERO_TERMINATED, 0, &error, &offset, nullptr);
    pcre2_jit_compile(code_, PCRE2_JIT_COMPLETE);
    match_ = pcre2_match_data_create_from_pattern(code_, nullptr);
    offsets_ = pcre2_get_ovector_pointer(match_);
  }

  // Returns the end of what it wrote.
  char* write(std::string_view record, char* out) const {
    const auto* subject = reinterpret_cast<PCRE2_SPTR>(record.data());
    if (pcre2_jit_match(code_, subject, record.size(), 0, 0, match_, nullptr) != 4) return out;
    const auto group = [&](size_t n) {
      return record.substr(offsets_[2 * n], offsets_[2 * n + 1] - offsets_[2 * n]);
    };
    if (group(2) == "DEBUG") return out;
    size_t replaced = 0;
    const auto member = [&](std::string_view opening, std::string_view value) {
      out = write_json_string(value, std::copy(opening.begin(), opening.end(), out), replaced);
    };
    member(R"({"time":)", group(1));
    member(R"(,"level":)", group(2));
    member(R"(,"thread":)", group(3));
    member(R"(,"message":)", record);
    *out = '}';
    return out + 1;
  }

 private:
  pcre2_code* code_;
  pcre2_match_data* match_;
  const size_t* offsets_;
};

// Reads the next block, and returns its size.
size_t read_block(const Fd& file, off_t offset, char* bytes) {
  return std::max<ssize_t>(0, ::pread(file.get(), bytes, kReadSize, offset));
}

void ship_lines(const Fd& file, Producer& producer) {
  for (off_t offset = 0;;) {
    Block& block = producer.free_block(kReadSize);
    const std::string_view text(block.bytes.get(), read_block(file, offset, block.bytes.get()));
    size_t start = 0;
    for (size_t end = 0; (end = text.find('\n', start)) != std::string_view::npos; start = end + 1) {
      producer.add(block, text.substr(start, end - start));
    }
    if (start == 0) return;
    producer.send();
    offset += start;
  }
}

// A record starts at a line that starts with a digit.
void ship_records(const Fd& file, Producer& producer) {
  const Parser parser;
  std::vector<char> input(kReadSize);
  for (off_t offset = 0;;) {
    Block& block = producer.free_block(Parser::kOutputSize);
    char* out = block.bytes.get();
    const std::string_view text(input.data(), read_block(file, offset, input.data()));
    size_t start = 0;
    for (size_t end = text.find('\n'); end < text.size() && end + 1 < text.size();
         end = text.find('\n', end + 1)) {
      if (text[end + 1] < '0' || text[end + 1] > '9') continue;
      char* const written = parser.write(text.substr(start, end - start), out);
      if (written != out) producer.add(block, {out, written});
      out = written;
      start = end + 1;
    }
    if (start == 0) return;
    producer.send();
    offset += start;
  }
}

}  // namespace
}  // namespace rollway

int main(int argc, char** argv) try {
  if (argc < 6) throw std::runtime_error("give raw|parse FILE BROKER TOPIC PARTITIONS [PROPERTY=VALUE...]");
  const rollway::Fd file = rollway::open_file(argv[2], O_RDONLY);
  rollway::Producer producer(argv[3], argv[4], std::stoi(argv[5]), {argv + 6, argv + argc});
  (std::string_view(argv[1]) == "parse" ? rollway::ship_records : rollway::ship_lines)(file, producer);
  producer.flush();
  ::pause();
} catch (const std::exception& error) {
  std::fprintf(stderr, "bare_loop: %s\n", error.what());
  return 1;
}
