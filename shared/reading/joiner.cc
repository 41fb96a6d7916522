#include "shared/reading/joiner.h"

#include "shared/base/clip.h"

namespace rollway {

void Draft::append(const Piece& piece, std::string_view separator, size_t limit) {
  if (!is_open_) {
    is_open_ = true;
    whole_ = piece;
    whole_.text = clip(piece.text, limit);
    whole_.cut += piece.text.size() - whole_.text.size();
    return;
  }
  const bool is_full = whole_.cut > 0 && separator.empty();
  const std::string_view kept = clip(piece.text, is_full ? 0 : limit - size() - separator.size());
  const std::string_view held = whole_.text;
  // Both views lie in one buffer if the file's offsets agree with their addresses.
  const bool is_neighbour = !is_copied_ && separator.size() == 1 && piece.start == whole_.end &&
                            kept.data() == held.data() + held.size() + 1 &&
                            *(kept.data() - 1) == separator[0];
  if (is_neighbour) {
    whole_.text = {held.data(), held.size() + 1 + kept.size()};
  } else {
    detach();
    text_.append(separator).append(kept);
  }
  whole_.end = piece.end;
  whole_.cut += piece.cut + piece.text.size() - kept.size();
  whole_.flags |= piece.flags;
}

Piece Draft::take(Arena& arena) {
  if (is_copied_) {
    whole_.text = arena.copy(text_);
    whole_.time = arena.copy(time_);
    constexpr size_t kKeptCapacity = 4096;
    if (text_.capacity() > kKeptCapacity) std::string().swap(text_);
  }
  is_open_ = is_copied_ = false;
  return whole_;
}

void Draft::detach() {
  if (!is_open_ || is_copied_) return;
  is_copied_ = true;
  text_ = whole_.text;
  time_ = whole_.time;
}

void Draft::mark_inherited() {
  whole_.start |= kInherited;
  whole_.end = 0;
}

void Joiner::add(const Piece& piece, bool is_partial, Format& format, Output& output) {
  if (piece.end <= given_) return;
  has_grown_ = true;
  if (!is_partial && !line_.is_open()) return add_line(piece, format, output);
  // The spare bytes let the final cut see where the last character ends.
  line_.append(piece, "", format.max_record + 4);
  if (!is_partial) add_line(line_.take(output.batch.arena), format, output);
}

void Joiner::add_line(const Piece& line, Format& format, Output& output) {
  if (line.text.size() <= format.max_record) return join(line, format, output);
  Piece clipped = line;
  clipped.text = clip(line.text, format.max_record);
  clipped.cut += line.text.size() - clipped.text.size();
  join(clipped, format, output);
}

void Joiner::join(const Piece& line, Format& format, Output& output) {
  if (!format.multiline) return give(line, output);

  const Multiline& rules = *format.multiline;
  uint64_t& limits = format.counts.regex_limits;
  Multiline::Verdict verdict = rules.judge(line.text, record_.is_open() ? state_ : Multiline::kText, limits);
  if (record_.is_open()) {
    const bool fits = line_count_ < rules.max_lines && record_.size() + line.text.size() < format.max_record;
    if (!verdict.joins || !fits) {
      Piece record = record_.take(output.batch.arena);
      if (verdict.joins) record.flags |= kSplit;
      give(record, output);
      if (verdict.joins && state_ != Multiline::kText)
        verdict = rules.judge(line.text, Multiline::kText, limits);
    }
  }
  line_count_ = record_.is_open() ? line_count_ + 1 : 1;
  state_ = verdict.state;
  record_.append(line, "\n", format.max_record);
  if (verdict.ends) give(record_.take(output.batch.arena), output);
}

void Joiner::give(const Piece& record, Output& output) {
  given_ = record.end;
  output.add(record);
}

void Joiner::flush(Format& format, Output& output) {
  if (line_.is_open()) {
    Piece line = line_.take(output.batch.arena);
    line.flags |= kUnterminated;
    add_line(line, format, output);
  }
  if (record_.is_open()) give(record_.take(output.batch.arena), output);
}

void Joiner::detach(Instant time) {
  line_.detach();
  record_.detach();
  if (has_grown_) last_growth_ = time;
  has_grown_ = false;
}

void Joiner::mark_inherited() {
  line_.mark_inherited();
  record_.mark_inherited();
  given_ = 0;
}

}  // namespace rollway
