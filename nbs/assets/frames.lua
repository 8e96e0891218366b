-- Quarto filter: a paragraph that is only a link to `NOTEBOOK.ipynb#without-a-kernel` becomes the static explorer
-- stored in that notebook. So the frames are computed and stored once, and Jupyter shows a plain link.

local function stored_frames(path)
  local file = assert(io.open(path))
  local notebook = quarto.json.decode(file:read("a"))
  file:close()
  for _, cell in ipairs(notebook.cells) do
    for _, output in ipairs(cell.outputs or {}) do
      local html = (output.data or {})["text/html"] or ""
      html = type(html) == "table" and table.concat(html) or html
      if html:find('class="mmlit-static"', 1, true) then
        return html
      end
    end
  end
  error(path .. " stores no static explorer. Run it with `make run`.")
end

function Para(paragraph)
  local link = #paragraph.content == 1 and paragraph.content[1]
  local notebook = link and link.t == "Link" and link.target:match("^(.*%.ipynb)#without%-a%-kernel$")
  if notebook then
    local folder = pandoc.path.directory(quarto.doc.input_file)
    return pandoc.RawBlock("html", stored_frames(pandoc.path.join({ folder, notebook })))
  end
end
