#include <hilo/cache.hpp>

#include "command.hpp"
#include "console.hpp"

namespace hilo::cli {
namespace {

Status show() {
  const CacheInfo cache = cache_info();
  print(table({{"directory", cache.directory.empty() ? "none; set HILO_CACHE_DIR" : cache.directory.string()},
               {"entries", concat(cache.disk_entries)},
               {"size", size_text(cache.disk_bytes)},
               {"limit", size_text(cache.limits.disk_bytes)}}));
  return Status::done;
}

Status clear() {
  const CacheInfo before = cache_info();
  clear_cache();
  print(concat("removed ", counted(before.disk_entries, "file"), ", ", size_text(before.disk_bytes), '\n'));
  return Status::done;
}

}  // namespace

Command cache_command() {
  return {.name = "cache",
          .summary = "Show or empty the compile cache",
          .examples = "HILO_CACHE_DIR moves the cache.\n\nExamples:\n  hilo cache info\n  hilo cache clear",
          .subcommands = {{.name = "info",
                           .summary = "Show the cache's folder and size",
                           .examples = "Example:\n  hilo cache info",
                           .action = show},
                          {.name = "clear",
                           .summary = "Remove every compiled program and prepared weight",
                           .examples = "Example:\n  hilo cache clear",
                           .action = clear}}};
}

}  // namespace hilo::cli
