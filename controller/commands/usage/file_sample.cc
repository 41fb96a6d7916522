#include "controller/commands/usage/file_sample.h"

#include <unistd.h>

#include <cstdlib>

#include "controller/model/samples/sample_file.h"
#include "shared/base/error.h"
#include "shared/base/text.h"

namespace rollway::commands {
namespace {

// Batches end by what they hold, so the results do not depend on how the sample was saved.
constexpr size_t kBatchEvents = 2000;
constexpr size_t kBatchBytes = 256 * kKiB;

Fd copy_to_temporary_file(const Fd& pipe, const std::string& name) {
  const char* folder = std::getenv("TMPDIR");
  std::string path = std::string(folder != nullptr ? folder : "/tmp") + "/rollwayctl-XXXXXX";
  Fd file(::mkstemp(path.data()));
  if (!file) throw Error("cannot copy the sample to {}; set TMPDIR, or give --input a file", printable(path));
  ::unlink(path.c_str());
  std::string buffer(kBatchBytes, '\0');
  while (const ssize_t size = ::read(pipe.get(), buffer.data(), buffer.size())) {
    if (size < 0) throw system_error("cannot read", name);
    write_all(file, {buffer.data(), static_cast<size_t>(size)}, path);
  }
  return file;
}

void replay(const Fd& file, const model::SampleArguments& arguments, const Json& source,
            const UsageSample::Take& take) {
  if (::lseek(file.get(), 0, SEEK_SET) < 0) throw system_error("cannot read", arguments.input);
  std::shared_ptr<Batch> batch;
  size_t bytes = 0;
  uint64_t number = 0;
  model::read_sample(file, arguments, source, [&](const BatchPtr& read) {
    bool is_pinned = false;
    for (const Event& event : read->events) {
      if (event.has_body() && trim(event.body).empty() && !arguments.documents) continue;
      if (!batch) {
        batch = std::make_shared<Batch>();
        batch->received = read->received;
        batch->origin = 1;
        bytes = 0;
        is_pinned = false;
      }
      if (!std::exchange(is_pinned, true)) batch->pin(read);
      batch->events.push_back({event.body, event.fields, number++});
      bytes += event.body.size();
      if (batch->events.size() >= kBatchEvents || bytes >= kBatchBytes) take(std::exchange(batch, nullptr));
    }
  });
  if (batch) take(batch);
  if (number == 0)
    throw Error("{} has no records; give a sample of the logs that the source reads",
                printable(arguments.input));
}

}  // namespace

UsageSample sample_file(const model::SampleArguments& arguments, model::SampleSource source) {
  const auto file = std::make_shared<Fd>(model::open_sample(arguments));
  if (::lseek(file->get(), 0, SEEK_CUR) != 0) *file = copy_to_temporary_file(*file, arguments.input);
  UsageSample sample{.subject = fmt::format("sources.{} on {}", source.name,
                                            arguments.input == "-" ? "standard input" : arguments.input),
                     .arguments = arguments,
                     .source = std::move(source)};
  sample.set_sinks(catalog::sink_formats(sample.source.topology));
  sample.replay = [file, arguments, options = sample.source.options](const UsageSample::Take& take) {
    replay(*file, arguments, options, take);
  };
  return sample;
}

}  // namespace rollway::commands
