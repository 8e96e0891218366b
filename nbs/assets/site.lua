-- Quarto filter for the site: links public names to the API reference, anchors definitions, and tidies formulas.

local file = io.open(quarto.project.directory .. "/api/links.json")
local entries = file and quarto.json.decode(file:read("a")) or {}
local page = "/" .. pandoc.path.make_relative(quarto.doc.input_file, quarto.project.directory)
local linked = {}

local function leave(element)
  return element, false
end

-- A page that defines a function of its own, such as `load`, means that one.
local own_names = {
  CodeBlock = function(block)
    for name in ("\n" .. block.text):gmatch("\ndef ([%w_]+)") do
      entries[name] = nil
    end
  end,
}

local links_and_anchors = {
  traverse = "topdown",
  Link = leave,
  Header = function(header)
    linked = {}
    return leave(header)
  end,
  Table = function()
    linked = {}
  end,
  -- The first mention of a name in each section or table becomes a link.
  Code = function(code)
    local target = entries[code.text:match("^[%w_.]+%(") and code.text:match("^[%w_.]+") or code.text]
    if target and #code.classes == 0 and not linked[target] and target ~= page then
      linked[target] = true
      return pandoc.Link(code, target), false
    end
  end,
  -- A cell with the class defines-NAME can be linked to as #code-NAME.
  Div = function(div)
    for _, class in ipairs(div.classes) do
      local name = class:match("^defines%-(.+)")
      if name then
        div.content:insert(1, pandoc.RawBlock("html", '<span class="code-anchor" id="code-' .. name .. '"></span>'))
      end
    end
    return div
  end,
}

-- A browser may break the line after a formula, so the punctuation that follows one moves into it.
local punctuation = {
  Inlines = function(inlines)
    for k = 2, #inlines do
      local formula, text = inlines[k - 1], inlines[k]
      if formula.t == "Math" and formula.mathtype == "InlineMath" and text.t == "Str" and text.text:match("^[.,;:?]$") then
        formula.text, text.text = formula.text .. "\\text{" .. text.text .. "}", ""
      end
    end
    return inlines
  end,
}

return { own_names, links_and_anchors, punctuation }
