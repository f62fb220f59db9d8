-- Where a document says `authors` and its project says `author`, Quarto puts the document's names in
-- `by-author` but leaves the project's in `author`, from which Word's title and HTML's <meta> come.
function Meta(meta)
  local own, inherited = meta["by-author"], meta.author
  if own == nil or pandoc.utils.type(inherited) ~= "List" then
    return nil
  end
  local names = own:map(function(author) return author.name and author.name.literal or "" end)
  -- An extension may have added marks to the names, so they need only be there.
  local text = pandoc.utils.stringify(inherited)
  local function is_missing(name)
    return not text:find(pandoc.utils.stringify(name), 1, true)
  end
  if #inherited > #names or (#inherited > 0 and names:find_if(is_missing)) then
    meta.author = names
    return meta
  end
end
