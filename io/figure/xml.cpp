#include "io/figure/xml.hpp"

#include <fmt/format.h>

#include <sstream>
#include <utility>

#include "io/figure/signature.hpp"

namespace halotile::io {

XmlAttribute::XmlAttribute(const char* key, std::string text) : name(key), value(std::move(text)) {}

XmlAttribute::XmlAttribute(const char* key, double number) : name(key), value(fmt::format("{:.5g}", number)) {}

pugi::xml_node add_element(pugi::xml_node parent, const char* name, std::initializer_list<XmlAttribute> attributes) {
  pugi::xml_node element = parent.append_child(name);
  for (const XmlAttribute& attribute : attributes) element.append_attribute(attribute.name) = attribute.value.c_str();
  return element;
}

std::string printable(const std::string& text) {
  std::wstring wide = pugi::as_wide(text);
  std::erase_if(wide, [](wchar_t c) { return c < L' '; });
  return pugi::as_utf8(wide);
}

std::string xml_text(pugi::xml_document& document) {
  document.prepend_child(pugi::node_comment).set_value(kSignature);
  std::ostringstream text;
  document.save(text, " ");
  return std::move(text).str();
}

}  // namespace halotile::io
