Register-ArgumentCompleter -Native -CommandName BINARY -ScriptBlock {
    param($typing, $command, $cursor)
    $finished = $command.CommandElements | Select-Object -Skip 1 | Where-Object { $_.Extent.EndOffset -lt $cursor }
    $words = @($finished | ForEach-Object { if ($_.Value -is [string]) { $_.Value } else { $_.Extent.Text } })
    # Before 7.3, PowerShell drops an empty argument.
    $words += if ($typing -or $PSNativeCommandArgumentPassing -in 'Standard', 'Windows') { $typing } else { '""' }
    # A candidate for --flag=value is the value alone.
    $flag = if ($typing -match '^-[^=]*=') { $Matches[0] } else { '' }
    $null | BINARY __complete @words 2>$null | Select-Object -SkipLast 1 | ForEach-Object {
        $word, $help = $_ -split "`t"
        $text = if ($word -match '^[\w./:-]+$') { $word } else {
            "'" + [Management.Automation.Language.CodeGeneration]::EscapeSingleQuotedStringContent($word) + "'"
        }
        [Management.Automation.CompletionResult]::new($flag + $text, $word, 'ParameterValue', "$word $help")
    }
}
