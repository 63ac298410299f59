# frozen_string_literal: true

# Loaded into each Ruby program of a command. In the first that turns out to be RSpec or Minitest, it
# listens beside the project's own reporters. names/records.hpp has the format.
module CordonTests
  class << self
    # The programs that tests start get none of the report's variables.
    #: (String, Object) -> void
    def claim(runner, reporter)
      path = ENV.delete('CORDON_TEST_REPORT') or return
      ENV['RUBYOPT'] = ENV.fetch('RUBYOPT', '').sub("-r#{__FILE__}", '').strip
      @runner = runner
      @reporter = reporter
      @file = File.open(path, 'ab').tap { |file| file.sync = true }
      record(reporter) { ['start', 0, 'ruby', RUBY_VERSION, nil] }
    end

    # It may not raise into the runner.
    #: (Object) { -> [String, Numeric?, String, String, Exception?] } -> void
    def record(reporter)
      return unless reporter.equal?(@reporter)

      outcome, seconds, suite, name, error = yield
      write(outcome, (seconds.to_f * 1000).round, suite, name, error&.message, error&.backtrace&.join("\n"))
    rescue StandardError
      nil
    end

    #: (*Object) -> void
    def write(*fields)
      @file.write([@runner, *fields].map { |field| "#{field.to_s.b[0, 16_000].tr("\0", ' ')}\0" }.join)
    end
  end

  # For RSpec::Core::Reporter.
  module RSpec
    #: (*untyped) -> untyped
    def start(*)
      CordonTests.claim('rspec', self)
      super
    end

    { example_passed: 'passed', example_failed: 'failed', example_pending: 'skipped' }.each do |event, outcome|
      define_method(event) do |example|
        CordonTests.record(self) do
          file = File.expand_path(example.metadata[:rerun_file_path])
          [outcome, example.execution_result.run_time, file, example.full_description, example.exception]
        end
        super(example)
      end
    end

    #: (Exception, String) -> untyped
    def notify_non_example_exception(error, context)
      CordonTests.claim('rspec', self)
      file = context[/while loading (.*)\.$/, 1]&.then { |path| File.expand_path(path) } || context
      CordonTests.record(self) { ['failed', 0, file, file, error] }
      super
    end
  end

  # For Minitest::CompositeReporter.
  module Minitest
    #: () -> untyped
    def start
      CordonTests.claim('minitest', self)
      super
    end

    #: (untyped) -> untyped
    def record(result)
      CordonTests.record(self) do
        outcome = { true => 'passed', false => result.skipped? ? 'skipped' : 'failed' }[result.passed?]
        # A spec's tests are numbered in their order.
        [outcome, result.time, result.klass, result.name.sub(/\Atest_\d{4}_/, ''), result.failure]
      end
      super
    end
  end
end

if ENV.key?('CORDON_TEST_REPORT')
  listeners = { 'RSpec::Core::Reporter' => CordonTests::RSpec, 'Minitest::CompositeReporter' => CordonTests::Minitest }
  name_of = Module.instance_method(:name)
  TracePoint.new(:end) do |point|
    listener = listeners.delete(name_of.bind(point.self).call)
    point.self.prepend(listener) if listener
  end.enable
end
