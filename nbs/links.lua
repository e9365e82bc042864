-- nbdev links each name to its source in an online repository, and this project has no fixed one.
-- In the README it would also link names to pages that exist only on the site.
function Link(link)
  if link.target:match("^/blob/") then
    return {}
  elseif not FORMAT:match("html") and link.target:match("^/.*%.html") then
    return link.content
  end
end
