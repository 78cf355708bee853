function total(values)
    result = 0.0
    for value in values
        result += 2value
    end
    result
end

write("out/total", total(ones(9)))
