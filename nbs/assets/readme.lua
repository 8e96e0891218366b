-- Pandoc filter for the README, which lies one folder above the notebook that it is written from.

function Link(link)
  if not link.target:match("^%a+:") and not link.target:match("^#") then
    link.target = "nbs/" .. link.target
  end
  return link
end
