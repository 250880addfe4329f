// The little that SVG and XDMF files need on top of pugixml, which does the escaping.
#pragma once

#include <initializer_list>
#include <pugixml.hpp>
#include <string>

namespace halotile::io {

struct XmlAttribute {
  XmlAttribute(const char* key, std::string text);
  XmlAttribute(const char* key, double number);

  const char* name;
  std::string value;
};

pugi::xml_node add_element(pugi::xml_node parent, const char* name,
                           std::initializer_list<XmlAttribute> attributes = {});

/// Without what XML cannot hold: control characters, and bytes that are not UTF-8.
std::string printable(const std::string& text);

/// The document as text, beginning with a comment that holds `kSignature`.
std::string xml_text(pugi::xml_document& document);

}  // namespace halotile::io
