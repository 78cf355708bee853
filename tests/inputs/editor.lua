-- Drives `passlens lsp` from a headless Neovim, and prints what it sees as JSON. The set-up is that of docs/editor.md.
local seen = { questions = {} }
vim.lsp.handlers['window/showMessageRequest'] = function(_, question)
  table.insert(seen.questions, question.message)
  return question.actions[1]
end
dofile('init.lua')

local function await(what, condition)
  assert(vim.wait(300000, condition, 20), 'never saw ' .. what)
end

local function hints()
  local all = {}
  for _, found in ipairs(vim.lsp.inlay_hint.get({ bufnr = 0 })) do
    all[found.inlay_hint.position.line + 1 .. ''] = found.inlay_hint.label
  end
  return all
end

local function has_tested_fix()
  local first = vim.diagnostic.get(0)[1]
  return first and first.message:find('(tested)', 1, true)
end

vim.cmd.edit('é dir/scale.c')
await('a tested fix', has_tested_fix)
await('a hint', function() return next(hints()) end)
seen.hints = hints()
local found = vim.diagnostic.get(0)[1]
seen.marked = vim.api.nvim_buf_get_text(0, found.lnum, found.col, found.end_lnum, found.end_col, {})[1]
seen.line = found.lnum + 1

vim.api.nvim_buf_set_lines(0, 0, 0, false, { '// Zwei', '// Zeilen' })
await('the diagnostic move', function() return vim.diagnostic.get(0)[1].lnum == found.lnum + 2 end)
vim.api.nvim_win_set_cursor(0, { found.lnum + 3, 0 })
local hover = vim.lsp.buf_request_sync(0, 'textDocument/hover', vim.lsp.util.make_position_params(0, 'utf-16'))
seen.hover = hover[1].result.contents.value

local tick = vim.b.changedtick
vim.lsp.buf.code_action({ apply = true })
await('the edit', function() return vim.b.changedtick ~= tick end)
vim.cmd.write()
await('the new hint', function() return vim.tbl_count(hints()) > vim.tbl_count(seen.hints) and #vim.diagnostic.get(0) == 0 end)
seen.hints_after = hints()
io.stdout:write(vim.json.encode(seen))
vim.cmd('qall!')
