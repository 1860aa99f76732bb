#pragma once

#include <memory>
#include <span>
#include <string>

#include "formats/core/tensor_view.h"
#include "formats/io/directory.h"

namespace dumpdiff {

struct IoPolicy {
  // Files and parts of files up to this size are read: mapping and unmapping them costs more than the copy.
  size_t read_limit = (size_t{4} << 20) + 4096;
  // Mapped files up to this size stay resident while they are open; larger ones only a window at a time.
  size_t resident_limit = size_t{4} << 20;
  // So many zeros follow the content, for parsers that read past its end.
  size_t padding = 0;
};

// The bytes of a regular file, read-only. It holds no descriptor. If a mapped file is cut short, reading goes on with
// zeros and CheckIntact fails, so call that before trusting a result.
class InputFile : public Storage {
 public:
  static Result<std::shared_ptr<const InputFile>> Open(const std::string& path, const IoPolicy& policy = {});
  static Result<std::shared_ptr<const InputFile>> Open(const Directory& directory, std::string_view name,
                                                       const IoPolicy& policy = {});
  // The bytes from `begin` to `end`; null unless they can be read.
  static std::shared_ptr<const InputFile> ReadPart(const Descriptor& file, size_t begin, size_t end);

  Bytes Content() const { return content_; }

 protected:
  Bytes content_;
};

// A file whose size is likely known.
struct ExpectedFile {
  const Directory* directory = nullptr;
  std::string_view name;
  size_t size = 0;
  std::shared_ptr<const InputFile> content;
};

// Gives the files their content, but for those that are too large to read, not of their size or not to be opened. All
// are open at once: Linux is a tenth quicker if it opens them all, reads them all and then closes them all.
void ReadTogether(std::span<ExpectedFile> files, const IoPolicy& policy);

// What `parse`, a function from Bytes to a Result, makes of a whole file. A failure names the file.
template <typename Parse>
auto ParseFile(const std::string& path, Parse parse, const IoPolicy& policy = {}) -> decltype(parse(Bytes())) {
  const Result<std::shared_ptr<const InputFile>> file = InputFile::Open(path, policy);
  if (!file) return Forward(file);
  auto parsed = parse((*file)->Content());
  if (Status intact = (*file)->CheckIntact(); !intact) return Forward(intact);
  if (!parsed) return Forward(path, parsed);
  return parsed;
}

// Invalid unless it is a regular file of `size` bytes.
Descriptor OpenOfSize(const Directory& directory, std::string_view name, size_t size);

// Has the kernel bring a file into the page cache, from one share of its size to another, and waits only for a large
// part. A file that is absent or of another kind is left alone.
Descriptor OpenToFetch(const Directory& directory, std::string_view name);
void Fetch(const Descriptor& file, double begin, double end);

// The first `limit` bytes of a regular file, or all of a shorter one.
Result<std::string> ReadFileStart(const Directory& directory, std::string_view name, size_t limit);

}  // namespace dumpdiff
