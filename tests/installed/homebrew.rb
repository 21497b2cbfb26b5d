# Stands in for Homebrew, which needs the internet. It has only as much of the language of formulae as ours uses.
#
#   ruby homebrew.rb FORMULA PREFIX    checks the download of each platform, and installs that of this one

require "digest"
require "fileutils"
require "open-uri"
require "pathname"
require "tmpdir"

module OS
  class << self
    attr_accessor :system

    def mac? = system == "apple-darwin"
    def linux? = system == "unknown-linux-gnu"
  end
end

module Hardware
  module CPU
    class << self
      attr_accessor :kind

      def arm? = kind == "aarch64"
      def intel? = kind == "x86_64"
    end
  end
end

class Pathname
  def install(*files)
    mkpath
    FileUtils.mv(files, self)
  end
end

class Formula
  def self.fields = (@fields ||= {})

  %i[desc homepage version license url mirror sha256].each do |field|
    define_singleton_method(field) { |value| fields[field] = value }
  end

  def bin = Pathname(ARGV.fetch(1)) / "bin"
  def pkgshare = Pathname(ARGV.fetch(1)) / "share/sidekeep"
end

def formula_for(cpu, system)
  Hardware::CPU.kind = cpu
  OS.system = system
  Module.new.tap { |scope| load(ARGV.fetch(0), scope) }.const_get(:Sidekeep)
end

%w[aarch64 x86_64].product(%w[apple-darwin unknown-linux-gnu]).each do |cpu, system|
  url = formula_for(cpu, system).fields.fetch(:url)
  abort "the formula gives #{url} to #{cpu}-#{system}" unless url.end_with?("/sidekeep-#{cpu}-#{system}.tar.gz")
end

formula = formula_for(RUBY_PLATFORM.split("-").first, "unknown-linux-gnu")
archive = URI.parse(formula.fields.fetch(:url)).open(&:read)
abort "the formula has another checksum" unless Digest::SHA256.hexdigest(archive) == formula.fields.fetch(:sha256)
Dir.mktmpdir do |folder|
  Dir.chdir(folder) do
    IO.popen(%w[tar --extract --gzip --strip-components=1], "wb") { |tar| tar.write(archive) }
    formula.new.install
  end
end
