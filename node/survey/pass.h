#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "node/survey/survey.h"

namespace rollway {

// One look at the disk. Internal to this folder: locate.cc has steps 1 and 2, admit.cc has step 3.
class Survey::Pass {
 public:
  Pass(Survey& survey, Trail& trail, const Folders::Watch& watch);

  // Gives up before step 3, and returns false, if a file was rotated while it looked and `may_repeat`.
  bool run(bool may_repeat);

  Result result;

 private:
  // A rotation among the sightings, and the file that it is named after.
  struct Kin {
    TrackedFile* relative = nullptr;
    bool is_suffixed = false;
  };

  void take_stock();
  bool is_new_path(const std::string& label) const { return is_first_ && !earlier_.matches(label); }
  bool is_taking_over() const { return is_first_ && coverage_.take_over; }
  void list_neighbours(bool lists_all);
  Sighting* add_sighting(std::string path);
  Sighting* find(const Stamp& stamp);
  // Null if it cannot be opened, or is no longer the file that was sighted.
  std::shared_ptr<Content> open(const Sighting& sighting);
  void link();
  void hold_if_shaken();

  bool locate(TrackedFile& file);
  void look_after_missing(TrackedFile& file);
  bool may_have_moved(const TrackedFile& orphan) const;
  void search(const std::vector<TrackedFile*>& orphans);
  bool adopt(TrackedFile& orphan, Sighting& sighting, Fingerprint::Likeness least);
  void place(TrackedFile& file, Sighting& sighting);
  void retire(TrackedFile& file);

  void admit_all();
  Kin kin_of(const Sighting& sighting) const;
  bool is_missed_rotation(const Sighting& sighting, const Kin& kin) const;
  void admit(Sighting& sighting, const Kin& kin);
  bool is_put_off(const Sighting& sighting, Content& content, const Kin& kin);
  bool is_copy_of_kin(Content& content, const Kin& kin);
  bool choose_start(TrackedFile& file, Content& content, const Sighting& sighting);

  Survey& survey_;
  const Coverage& coverage_;
  Positions& positions_;
  Trail& trail_;
  const bool is_first_;
  const Glob earlier_;
  const int64_t time_ = epoch_nanos();
  Folders folders_;
  std::vector<Sighting> matched_;
  std::map<std::string, Sighting> neighbours_;
  std::unordered_multimap<uint64_t, Sighting*> by_inode_;
  std::vector<TrackedFile*> files_;                                  // all but the dormant
  std::unordered_multimap<std::string_view, TrackedFile*> by_home_;  // for step 3
  std::map<uint64_t, Stamp> copies_;
  uint64_t last_generation_ = 0;
  bool is_racing_ = false;  // a file was no longer what the listing said
};

}  // namespace rollway
