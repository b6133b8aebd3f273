#include <unistd.h>

#include <cstdio>
#include <hilo/io.hpp>
#include <list>
#include <set>

#include "core/elements.hpp"
#include "core/fail.hpp"
#include "formats/npy.hpp"
#include "formats/safetensors.hpp"
#include "formats/zip.hpp"

namespace hilo {
namespace {

namespace fs = std::filesystem;

ArrayFormat format_for(const fs::path& path) {
  const std::string name = lowercase(path.native());
  for (const auto format : {ArrayFormat::npy, ArrayFormat::npz, ArrayFormat::safetensors}) {
    if (name.ends_with(formatted(".{}", format))) return format;
  }
  if (is_stream(path)) return ArrayFormat::npy;
  fail(ErrorCode::invalid_argument,
       "cannot tell what to write to {}; end its name in .npy, .npz or .safetensors",
       in_quotes(path.native()));
}

// Where a write to `path` lands; empty for a stream.
fs::path file_behind(const fs::path& path) {
  if (is_stream(path)) return {};
  std::error_code failure;
  fs::path resolved = fs::weakly_canonical(fs::absolute(path, failure), failure);
  return failure ? path : resolved;
}

// Whether the paths name one file for all the arrays. Throws if they fit the arrays in neither way.
bool is_one_archive(std::span<const fs::path> paths, std::span<const NamedTensor> arrays) {
  std::set<fs::path> files;
  for (const fs::path& path : paths) {
    if (format_for(path) != ArrayFormat::npy) {
      if (paths.size() == 1) return true;
      fail(ErrorCode::invalid_argument, "{} takes all the arrays, so it must be the only output",
           in_quotes(path.native()));
    }
    if (const fs::path file = file_behind(path); !file.empty() && !files.insert(file).second) {
      fail(ErrorCode::invalid_argument, "{} is named twice, so one array would overwrite another",
           in_quotes(path.native()));
    }
  }
  if (paths.size() != arrays.size()) {
    fail(ErrorCode::invalid_argument,
         "got {} for {}; name one .npy file for each, or one .npz or .safetensors file for all",
         counted(paths.size(), "output file"), counted(arrays.size(), "array"));
  }
  return false;
}

void write_arrays(AtomicFile& file, ArrayFormat format, std::span<const NamedTensor> arrays) {
  if (format == ArrayFormat::npy) {
    file.write(as_bytes(npy_header(arrays.front().tensor.type())));
    return file.write(arrays.front().tensor.bytes());
  }
  std::set<std::string_view> names;
  for (const NamedTensor& array : arrays) {
    if (!names.insert(array.name).second)
      fail(ErrorCode::invalid_argument, "two arrays are named {}", in_quotes(array.name));
  }
  if (format == ArrayFormat::safetensors) return write_safetensors(file, arrays);
  ZipWriter archive(file);
  for (const auto& [name, tensor] : arrays)
    archive.add(name + ".npy", {as_bytes(npy_header(tensor.type())), tensor.bytes()});
  archive.finish();
}

// Puts back what was at a path, unless dismissed. An earlier file is kept under a second name, where the file
// system has hard links.
class Undo {
 public:
  explicit Undo(const fs::path& path) : file_(file_behind(path)) {
    if (file_.empty()) return;
    const fs::path backup =
        file_.parent_path() / formatted(".hilo-{}{}", random_name(), AtomicFile::partial_suffix);
    if (link(file_.c_str(), backup.c_str()) == 0) backup_ = backup;
    if (std::error_code ignored; backup_.empty() && fs::exists(file_, ignored)) file_.clear();
  }
  Undo(const Undo&) = delete;
  Undo& operator=(const Undo&) = delete;

  ~Undo() {
    if (!file_.empty() && backup_.empty()) unlink(file_.c_str());
    if (backup_.empty()) return;
    // Renaming a link over its own file does nothing, so the second name goes in either case.
    if (file_.empty() || std::rename(backup_.c_str(), file_.c_str()) == 0) unlink(backup_.c_str());
  }

  void dismiss() noexcept { file_.clear(); }

 private:
  fs::path file_;
  fs::path backup_;
};

}  // namespace

void save_arrays(std::span<const fs::path> paths, std::span<const NamedTensor> arrays) {
  const bool is_archive = is_one_archive(paths, arrays);
  std::vector<NamedTensor> clean(arrays.begin(), arrays.end());
  for (NamedTensor& array : clean) {
    if (bit_width(array.tensor.type().dtype()) >= 8) continue;
    array.tensor = array.tensor.clone();
    clear_spare_bits(array.tensor);
  }

  // Nothing takes its name until everything is on the disk.
  std::vector<AtomicFile> files;
  files.reserve(paths.size());
  for (std::size_t i = 0; i < paths.size(); ++i) {
    AtomicFile& file = files.emplace_back(paths[i]);
    in_context("saving " + in_quotes(paths[i].native()), [&] {
      write_arrays(file, format_for(paths[i]),
                   is_archive ? std::span(clean) : std::span(clean).subspan(i, 1));
      file.close();
    });
  }
  std::list<Undo> undos;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (i + 1 < paths.size()) undos.emplace_back(paths[i]);
    files[i].commit();
  }
  for (Undo& undo : undos) undo.dismiss();
}

void save_array(const fs::path& path, const Tensor& tensor) {
  const NamedTensor array{"arr_0", tensor};  // The name that numpy.savez gives.
  save_arrays({&path, 1}, {&array, 1});
}

}  // namespace hilo
