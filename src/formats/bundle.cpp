#include "formats/bundle.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

#include "core/digest.hpp"
#include "core/fail.hpp"

namespace hilo::formats {
namespace {

using Json = nlohmann::json;

constexpr std::string_view magic = "\x89HILO\r\n\x1a";
constexpr std::uint64_t format_version = 1;
constexpr std::size_t section_alignment = 64;

struct Header {
  std::array<char, magic.size()> magic_bytes;
  std::uint64_t version;
  std::uint64_t file_size;
  std::uint64_t manifest_size;
  std::array<char, digest_length> manifest_digest;
};
static_assert(sizeof(Header) == 64 && std::endian::native == std::endian::little);

std::size_t aligned(std::size_t offset) {
  return (offset + section_alignment - 1) / section_alignment * section_alignment;
}

[[noreturn]] void fail_as_damaged(std::string_view how) {
  fail(ErrorCode::corrupt_data, "the bundle is damaged ({}); copy or compile it again", how);
}

Json describe(const std::vector<Parameter>& parameters) {
  Json list = Json::array();
  for (const Parameter& parameter : parameters) {
    Json& entry = list.emplace_back(Json{{"type", to_string(parameter.type)}, {"name", parameter.name}});
    if (parameter.aliased_result) entry["aliased_result"] = *parameter.aliased_result;
    if (!parameter.source_name.empty()) entry["source_name"] = parameter.source_name;
    if (parameter.is_dropped) entry["dropped"] = true;
  }
  return list;
}

std::vector<Parameter> parameters_from(const Json& list) {
  std::vector<Parameter> parameters;
  for (const Json& entry : list) {
    parameters.push_back({Type::parse(entry.at("type").get<std::string>()), entry.at("name")});
    if (entry.contains("aliased_result")) parameters.back().aliased_result = entry["aliased_result"];
    parameters.back().source_name = entry.value("source_name", "");
    parameters.back().is_dropped = entry.value("dropped", false);
  }
  return parameters;
}

constexpr auto tree_kinds =
    std::to_array<std::string_view>({"leaf", "none", "tuple", "list", "dict", "custom"});
constexpr auto source_kinds = std::to_array<std::string_view>({"caller", "token", "platform_index"});

template <class Enum>
Enum kind_from(const Json& json, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, json.at("kind").get<std::string>());
  if (found == names.end()) fail_as_damaged("its manifest has an unknown kind");
  return static_cast<Enum>(found - names.begin());
}

Json describe(const Tree& tree) {
  Json json{{"kind", tree_kinds.at(static_cast<std::size_t>(tree.kind))}, {"key", tree.key}};
  if (!tree.custom_name.empty()) json["custom_name"] = tree.custom_name;
  for (const Tree& child : tree.children) json["children"].push_back(describe(child));
  return json;
}

Tree tree_from(const Json& json, int depth = 0) {
  constexpr int deepest = 256;
  if (depth > deepest) fail_as_damaged("its trees are nested too deeply");
  Tree tree{kind_from<Tree::Kind>(json, tree_kinds), json.at("key"), json.value("custom_name", "")};
  if (!json.contains("children")) return tree;
  for (const Json& child : json["children"]) tree.children.push_back(tree_from(child, depth + 1));
  return tree;
}

Json describe(const Signature& signature) {
  return {{"arguments", describe(signature.arguments)},
          {"results", describe(signature.results)},
          {"argument_tree", describe(signature.argument_tree)},
          {"result_tree", describe(signature.result_tree)}};
}

Signature signature_from(const Json& json) {
  return {parameters_from(json.at("arguments")), parameters_from(json.at("results")),
          tree_from(json.at("argument_tree")), tree_from(json.at("result_tree"))};
}

Json describe(const Wiring& wiring) {
  Json arguments = Json::array();
  for (const auto& [kind, number] : wiring.arguments) {
    arguments.push_back({{"kind", source_kinds.at(static_cast<std::size_t>(kind))}, {"number", number}});
  }
  return {{"arguments", arguments}, {"results", wiring.results}};
}

Wiring wiring_from(const Json& json) {
  Wiring wiring{{}, json.at("results")};
  for (const Json& entry : json.at("arguments")) {
    wiring.arguments.push_back({kind_from<ArgumentSource::Kind>(entry, source_kinds), entry.at("number")});
  }
  return wiring;
}

Json describe(const CompileOptions& options) {
  Json xla = Json::object();
  for (const auto& [name, value] : options.xla) {
    xla[name] = std::visit([](const auto& held) { return Json(held); }, value);
  }
  return {{"function", options.function},
          {"ignore_platform", options.ignore_platform},
          {"xla", xla},
          {"argument_layouts", options.argument_layouts},
          {"portable", options.portable},
          {"interruptible", options.interruptible}};
}

CompileOptions options_from(const Json& json) {
  CompileOptions options;
  for (const auto& [name, value] : json.at("xla").items()) {
    if (value.is_boolean()) {
      options.xla[name] = value.get<bool>();
    } else if (value.is_number_integer()) {
      options.xla[name] = value.get<std::int64_t>();
    } else if (value.is_number()) {
      options.xla[name] = value.get<double>();
    } else {
      options.xla[name] = value.get<std::string>();
    }
  }
  json.at("argument_layouts").get_to(options.argument_layouts);
  options.interruptible = json.at("interruptible");
  options.portable = json.at("portable");
  options.function = json.at("function");
  options.ignore_platform = json.at("ignore_platform");
  return options;
}

Json describe(const BundledExecutable& executable, std::size_t section) {
  const Precompiled& about = executable.description;
  return {{"function", about.function},
          {"signature", describe(about.signature)},
          {"wiring", describe(executable.wiring)},
          {"engine", about.engine},
          {"engine_build", about.engine_build},
          {"features", about.features},
          {"fingerprint", executable.fingerprint},
          {"section", section}};
}

BundledExecutable executable_from(const Json& json, const std::vector<SharedBytes>& sections) {
  const SharedBytes& code = sections.at(json.at("section"));
  return {{.function = json.at("function"),
           .signature = signature_from(json.at("signature")),
           .engine = json.at("engine"),
           .engine_build = json.at("engine_build"),
           .features = json.at("features"),
           .byte_size = code.size()},
          wiring_from(json.at("wiring")),
          json.at("fingerprint"),
          code};
}

Header checked_header(const SharedBytes& file) {
  Header header{};
  if (file.size() < sizeof header) fail_as_damaged("it is truncated within its header");
  std::memcpy(&header, file.span().data(), sizeof header);
  if (!file.text().starts_with(magic)) fail_as_damaged("its first bytes are altered, as by a text-mode copy");
  if (header.version != format_version) {
    fail(ErrorCode::unsupported,
         "the bundle has format {} and this release of Hilo reads format {}; it is damaged, or needs a newer "
         "Hilo",
         header.version, format_version);
  }
  if (header.file_size != file.size()) {
    fail_as_damaged(formatted("it is {}: it has {} bytes and its header says {}",
                              file.size() < header.file_size ? "truncated" : "too long", file.size(),
                              header.file_size));
  }
  if (header.manifest_size > file.size() - sizeof header) fail_as_damaged("its manifest runs past its end");
  return header;
}

std::vector<SharedBytes> checked_sections(const SharedBytes& file, std::size_t manifest_end,
                                          const Json& list) {
  std::vector<SharedBytes> sections;
  const std::size_t base = aligned(manifest_end);
  std::size_t end = manifest_end;
  for (const Json& entry : list) {
    const std::size_t start = base + entry.at("offset").get<std::size_t>();
    if (start < end) fail_as_damaged("its sections overlap");
    const SharedBytes section = file.slice(start, entry.at("size"));
    if (file.text().substr(end, start - end).find_first_not_of('\0') != std::string_view::npos) {
      fail_as_damaged("the padding between its sections is altered");
    }
    if (digest_of(section.span()) != entry.at("digest").get<std::string>()) {
      fail_as_damaged(formatted("section {} does not match its checksum", sections.size()));
    }
    end = start + section.size();
    sections.push_back(section);
  }
  if (end != file.size()) fail_as_damaged("it has bytes that belong to no section");
  return sections;
}

}  // namespace

bool looks_like_bundle(std::span<const std::byte> file) {
  const std::string_view start = as_text(file).substr(0, magic.size());
  std::size_t differences = 0;
  for (std::size_t i = 0; i < start.size(); ++i) differences += start[i] != magic[i] ? 1 : 0;
  return start.starts_with(magic.substr(0, 5)) || (start.size() == magic.size() && differences <= 1);
}

Bundle read_bundle(const SharedBytes& file) try {
  const Header header = checked_header(file);
  const SharedBytes manifest_bytes = file.slice(sizeof header, header.manifest_size);
  if (!std::ranges::equal(digest_of(manifest_bytes.span()), header.manifest_digest)) {
    fail_as_damaged("its manifest does not match its checksum");
  }
  const Json manifest = Json::parse(manifest_bytes.text());
  const auto sections =
      checked_sections(file, sizeof header + manifest_bytes.size(), manifest.at("sections"));

  Bundle bundle;
  if (manifest.contains("program")) bundle.program = sections.at(manifest["program"].at("section"));
  bundle.options = options_from(manifest.at("options"));
  bundle.signature = signature_from(manifest.at("signature"));
  for (const Json& entry : manifest.at("executables"))
    bundle.executables.push_back(executable_from(entry, sections));
  return bundle;
} catch (const Json::exception& error) {
  fail_as_damaged(formatted("its manifest is malformed: {}", in_quotes(error.what())));
} catch (const std::out_of_range&) {
  fail_as_damaged("its manifest names a section that it lacks");
}

void write_bundle(const Bundle& bundle, const std::function<void(std::span<const std::byte>)>& write) {
  Json manifest{{"options", describe(bundle.options)},
                {"signature", describe(bundle.signature)},
                {"executables", Json::array()},
                {"sections", Json::array()}};
  std::vector<SharedBytes> sections;
  std::size_t sections_size = 0;
  const auto add_section = [&](const SharedBytes& bytes) {
    const std::size_t offset = aligned(sections_size);
    manifest["sections"].push_back(
        {{"offset", offset}, {"size", bytes.size()}, {"digest", digest_of(bytes.span())}});
    sections_size = offset + bytes.size();
    sections.push_back(bytes);
    return sections.size() - 1;
  };
  if (!bundle.program.empty()) manifest["program"] = {{"section", add_section(bundle.program)}};
  for (const BundledExecutable& executable : bundle.executables) {
    manifest["executables"].push_back(describe(executable, add_section(executable.code)));
  }
  const std::string text = manifest.dump(-1, ' ', false, Json::error_handler_t::replace);

  std::size_t written = sizeof(Header) + text.size();
  Header header{
      {}, format_version, sections.empty() ? written : aligned(written) + sections_size, text.size(), {}};
  std::ranges::copy(magic, header.magic_bytes.begin());
  std::ranges::copy(digest_of(as_bytes(text)), header.manifest_digest.begin());
  write(std::as_bytes(std::span(&header, 1)));
  write(as_bytes(text));
  constexpr std::array<std::byte, section_alignment> zeros{};
  for (const SharedBytes& section : sections) {
    write(std::span(zeros).first(aligned(written) - written));
    write(section.span());
    written = aligned(written) + section.size();
  }
}

}  // namespace hilo::formats
