// A queue's folder: its cursor and two segments, separated in the input by a marker. The checksums of
// whatever looks like a record are corrected first, so that mutations reach what the records claim.

#include <algorithm>
#include <array>

#include "node/storage/record.h"
#include "node/storage/segment_log.h"
#include "shared/log/log.h"
#include "shared/wire/bytes.h"
#include "tests/fuzz/target.h"
#include "tests/support/faulty_disk.h"
#include "tests/support/scratch.h"

namespace rollway {
namespace {

constexpr std::string_view kMarker = "<next file>";
constexpr std::string_view kMagic = "\xF7RWR";
constexpr std::array kFiles{"cursor", "00000000000000000000.seg", "00000000000000000004.seg"};

storage::LoggedBatch two_events() {
  auto batch = std::make_shared<Batch>();
  batch->events = {{"one"}, {"two"}};
  return {batch, "note"};
}

std::string with_valid_checksums(std::string bytes) {
  for (size_t at = bytes.find(kMagic);
       at != std::string::npos && at + storage::kRecordHeaderSize <= bytes.size();
       at = bytes.find(kMagic, at + 1)) {
    wire::ByteReader header(std::string_view(bytes).substr(at + 8));
    storage::Record record{at, header.fixed<uint64_t>(), header.fixed<uint32_t>()};
    record.body = std::string_view(bytes).substr(at + storage::kRecordHeaderSize, header.fixed<uint32_t>());
    storage::store_record_header(record, &bytes[at]);
  }
  return bytes;
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  const Scratch folder;
  storage::SegmentLog log(std::make_shared<FaultyDisk>(), folder.path());
  for (int i = 0; i < 2; ++i) log.append({two_events(), two_events()}, wire::Compression::kNone, 1);
  log.release(2);
  std::string seed;
  for (const char* name : kFiles) seed.append(content_of(folder / name)).append(kMarker);
  return {seed};
}

void fuzz(std::string_view input) {
  log::configure(log::Level::kError, log::Format::kText);
  const Scratch folder;
  for (const char* name : kFiles) {
    const std::string_view bytes = input.substr(0, input.find(kMarker));
    overwrite(folder / name, with_valid_checksums(std::string(bytes)));
    input.remove_prefix(std::min(input.size(), bytes.size() + kMarker.size()));
  }
  // Whatever it found, it takes more, delivers that last, and accounts for every event that it counted.
  storage::SegmentLog log(std::make_shared<FaultyDisk>(), folder.path());
  if (log.end() > storage::kMaxSequence) throw Error("the log has run out of numbers");
  const storage::LogPosition added = log.append({two_events()}, wire::Compression::kNone, kMiB).front();
  const storage::ReadResult result = log.read({}, kGiB);
  uint64_t events = result.lost;
  for (const storage::LoggedBatch& logged : result.batches) events += logged.batch->events.size();
  ROLLWAY_CHECK(events == log.end() - log.begin());
  ROLLWAY_CHECK(!result.batches.empty() && result.batches.back().position.sequence == added.sequence);
  log.release(log.end());
  ROLLWAY_CHECK(log.bytes() == 0);
}

}  // namespace rollway
