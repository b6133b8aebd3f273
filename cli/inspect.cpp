#include <hilo/device.hpp>
#include <hilo/error.hpp>
#include <hilo/io.hpp>
#include <memory>

#include "build_flags.hpp"
#include "json.hpp"

namespace hilo::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

struct InspectFlags {
  std::string file;
  bool json = false;
};

// The same facts in both forms.
struct Description {
  Json json;
  std::string text;
};

Json json_of(const std::string& name, const Type& type) {
  return {{"name", name},
          {"type", to_string(type)},
          {"dtype", to_string(type.dtype())},
          {"shape", Dims(type.dims().begin(), type.dims().end())}};
}

void add_parameters(Description& description, const std::string& role,
                    const std::vector<Parameter>& parameters) {
  Json list = Json::array();
  Rows rows;
  for (const auto& parameter : parameters) {
    rows.push_back({concat("  ", rows.size()), to_string(parameter.type)});
    list.push_back(json_of(parameter.name, parameter.type));
    if (!parameter.name.empty()) rows.back().push_back(parameter.name);
    if (const auto result = parameter.aliased_result) {
      list.back()["aliased_result"] = *result;
      rows.back().push_back(concat("(can be donated to result ", *result, ')'));
    }
  }
  description.json[role + "s"] = list;
  description.text += counted(parameters.size(), role) + '\n' + table(rows);
}

void add_precompiled(Description& description, const Precompiled& code) {
  description.json["executables"].push_back({{"function", code.function},
                                             {"signature", to_string(code.signature)},
                                             {"engine", code.engine},
                                             {"engine_build", code.engine_build},
                                             {"features", code.features},
                                             {"bytes", code.byte_size}});
  std::string features;
  for (const std::string& feature : code.features) features += feature + ' ';
  description.text += "compiled function " + printable(code.function) + '\n' +
                      table({{"  engine", code.engine + ", build " + code.engine_build},
                             {"  processor", features},
                             {"  size", size_text(code.byte_size)}});
}

void add_memory(Description& description, const Executable& executable) {
  const ExecutableMemory memory = executable.memory();
  description.json["device"] = executable.device().uri();
  description.text += "memory on " + executable.device().uri() + '\n';
  Rows rows;
  for (const auto& [use, bytes] : {std::pair("arguments", memory.arguments),
                                   {"results", memory.results},
                                   {"aliased", memory.aliased},
                                   {"scratch", memory.scratch},
                                   {"code", memory.code}}) {
    description.json["memory"][use] = bytes;
    rows.push_back({concat("  ", use), size_text(bytes)});
  }
  description.text += table(rows);
}

Description describe_program(const Program& program) {
  Description description{{{"format", to_string(program.format())}},
                          concat("format: ", to_string(program.format()), '\n')};
  // A bundle states its signature, so it needs no engine.
  const std::vector<Precompiled> precompiled = program.precompiled();
  const auto executable = precompiled.empty() ? std::optional(compile(program)) : std::nullopt;
  const Signature& signature = executable ? executable->signature() : precompiled.front().signature;
  add_parameters(description, "argument", signature.arguments);
  add_parameters(description, "result", signature.results);
  for (const Precompiled& code : precompiled) add_precompiled(description, code);
  if (executable) add_memory(description, *executable);
  return description;
}

// An array that Hilo cannot read is listed with the reason, but a damaged file is an error.
Description describe_arrays(const ArrayFile& file) {
  Json arrays = Json::array();
  Rows rows;
  for (const std::string& name : file.names()) {
    try {
      const Type type = file.type(name);
      arrays.push_back(json_of(name, type));
      rows.push_back({"  " + name, to_string(type), size_text(type.byte_size())});
    } catch (const Error& error) {
      const bool is_unsupported = error.code() == ErrorCode::unsupported && file.format() != ArrayFormat::npy;
      if (!is_unsupported && error.code() != ErrorCode::invalid_argument) throw;
      arrays.push_back({{"name", name}, {"type", nullptr}, {"reason", error.cause()}});
      rows.push_back({"  " + name, error.cause()});
    }
  }
  Description description{
      {{"format", to_string(file.format())}, {"arrays", arrays}, {"metadata", file.metadata()}},
      concat("format: ", to_string(file.format()), '\n', counted(rows.size(), "array"), '\n', table(rows))};
  rows.clear();
  for (const auto& [key, value] : file.metadata()) rows.push_back({"  " + key, value});
  if (!rows.empty()) description.text += "metadata\n" + table(rows);
  return description;
}

Status inspect(const InspectFlags& flags) {
  const Description description = detect_array_format(flags.file)
                                      ? describe_arrays(ArrayFile::open(flags.file))
                                      : describe_program(Program::load(flags.file));
  if (flags.json) {
    print_json(description.json);
  } else {
    print(description.text);
  }
  return Status::done;
}

}  // namespace

Command inspect_command() {
  const auto flags = std::make_shared<InspectFlags>();
  return {.name = "inspect",
          .summary = "Show what a program, a bundle or an array file holds",
          .examples = R"(Examples:
  hilo inspect model.mlir
  hilo inspect model.hilo --json
  hilo inspect weights.safetensors)",
          .flags = {{"FILE", &flags->file, "",
                     "A program, a .hilo bundle, or a .npy, .npz or safetensors file", true},
                    {"--json", &flags->json, "", "Print JSON"}},
          .action = [flags] { return inspect(*flags); }};
}

}  // namespace hilo::cli
